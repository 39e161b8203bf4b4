version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - forbidigo
    - gocognit
    - gocritic
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    depguard:
      rules:
        daemon:
          files: ["$all", "!$test", "!**/internal/lab/**", "!**/bench/**"]
          deny:
            - {pkg: html/template, desc: "it keeps every method in the binary, which costs 3 MB"}
            - {pkg: text/template, desc: "it keeps every method in the binary, which costs 3 MB"}
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^goproxy\.(GoproxyCa|MitmConnect|AlwaysMitm)$
          msg: goproxy's built-in CA key is public
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
