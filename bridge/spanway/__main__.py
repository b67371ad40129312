from spanway.cli.main import main

main()
