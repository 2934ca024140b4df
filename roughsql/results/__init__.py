"""What analyses return: frozen records that print well and turn into JSON."""
