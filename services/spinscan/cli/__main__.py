from spinscan.cli.main import main

main()
