from tsedge.cli.main import main

main()
