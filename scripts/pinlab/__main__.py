from pinlab.cli.main import main

main()
