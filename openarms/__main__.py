from openarms.cli.main import main

main()
