proto = declare_dependency(
  link_with: static_library('proto', 'records.c', dependencies: common),
  dependencies: common,
)
