from memsearch.cli import main

main()
