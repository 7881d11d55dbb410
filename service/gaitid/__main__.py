from gaitid.cli import main

main()
