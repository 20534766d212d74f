"""What all real rows obey, and so every new row must. docs/rules.md lists the kinds."""
