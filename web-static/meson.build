# Debian's packages pin the two libraries: libjs-dygraphs and node-d3-hierarchy.
share = (tools != '' ? tools : '/usr') / 'share'
web_libraries = files(
  share / 'javascript/dygraphs/dygraph.min.js',
  share / 'nodejs/d3-hierarchy/dist/d3-hierarchy.min.js',
)

web_files = files(
  '../master/api/openapi.json',
  'address.js', 'api.js', 'changes.js', 'chart.js', 'corpus.js', 'coverage.js', 'crashes.js',
  'dom.js', 'format.js', 'frame.js', 'icon.svg', 'index.html', 'knowledge.js', 'main.js',
  'overview.js', 'parts.css', 'scrolling.js', 'table.js', 'theme.css', 'treemap.js', 'widgets.js',
  'work.js',
)

web_assets = custom_target(
  input: ['embed.sh', web_files, web_libraries],
  output: 'assets.c',
  command: ['sh', '@INPUT@'],
  capture: true,
)
