from clinval.cli.app import main

main()
