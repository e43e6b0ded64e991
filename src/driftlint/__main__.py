from driftlint.cli import main

main()
