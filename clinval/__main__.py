from clinval.cli import main

main()
