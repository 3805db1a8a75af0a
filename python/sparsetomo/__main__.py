from sparsetomo.cli import main

main()
