"""One small module for each engine. Each is imported only when it is used."""
