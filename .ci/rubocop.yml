AllCops:
  NewCops: disable
  SuggestExtensions: false
  TargetRubyVersion: 3.0

Layout/LineLength:
  Max: 100

Metrics/ModuleLength:
  Max: 130

Metrics/AbcSize:
  Max: 25

# A value under test may lack is_a?, or lie.
Style/CaseEquality:
  Enabled: false

# These ask for what mruby lacks, or has only in a gem.
Style/FrozenStringLiteralComment:
  Enabled: false
Style/NumericPredicate:
  Enabled: false

# The prelude keeps its state in constants.
Style/MutableConstant:
  Enabled: false

Style/MultipleComparison:
  Enabled: false

# How a target tells the prelude what it has loaded.
Style/GlobalVars:
  AllowedVariables: [$libraries]
