from hima_dspy.cli.main import main

main()
