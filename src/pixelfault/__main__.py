from pixelfault.cli import main

main()
