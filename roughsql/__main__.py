from roughsql.cli import main

main()
