- id: maycrawl-lint
  name: maycrawl lint
  description: Finds mistakes in each robots.txt
  entry: hooks/maycrawl lint
  language: script
  files: (^|/)robots\.txt$
  require_serial: true
- id: maycrawl-test
  name: maycrawl test
  description: Proves what must stay allowed and disallowed. `args` names the two files
  entry: hooks/maycrawl test
  language: script
  args: [robots.txt, robots.toml]
  pass_filenames: false
  always_run: true
