from margrave._cli import main

raise SystemExit(main())
