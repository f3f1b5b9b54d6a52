# Regal's defaults, less the rules that this project's layout or style contradicts.
rules:
  idiomatic:
    # A METADATA block describes the finding of the one rule below it.
    ambiguous-scope:
      level: ignore
    # A layer is two packages, split into files by subject.
    directory-package-mismatch:
      level: ignore
    # guardexec knows its entry points.
    no-defined-entrypoint:
      level: ignore
    # A pattern with a backtick cannot be raw.
    non-raw-regex-pattern:
      level: ignore
  imports:
    # Nearly every rule is about input.command.
    avoid-importing-input:
      level: ignore
    # Regal sees neither data files nor imports of the input. `guardexec policy lint` checks both.
    unresolved-reference:
      level: ignore
  performance:
    non-loop-expression:
      level: ignore
    with-outside-test-context:
      ignore:
        files: ["*_test.rego"]
  style:
    default:
      level: warning
    default-over-else:
      level: ignore
    external-reference:
      level: ignore
    # opa fmt keeps a finding on one line.
    line-length:
      level: ignore
    # A helper stands next to the rule that uses it.
    messy-rule:
      level: ignore
ignore:
  files:
    - testdata/policies/broken/
