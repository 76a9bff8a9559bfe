from animawake.cli import main

main()
