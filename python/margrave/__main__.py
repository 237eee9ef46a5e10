from margrave._cli import main

main()
