site_name: volsamp
theme:
  name: material
  font: false
  features: [content.code.copy]
nav:
  - index.md
  - choosing.md
  - quadrature.md
  - interpolation.md
  - processes.md
  - subsets.md
  - design.md
  - experiments.md
  - analysis.md
  - command-line.md
  - plots.md
  - parallel.md
  - migrating.md
  - examples.md
  - limits.md
  - benchmarks.md
  - reference.md
  - architecture.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            show_root_heading: true
            show_source: false
            show_bases: false
            heading_level: 3
            merge_init_into_class: true
            inherited_members: true
            filters: ["!^_"]
markdown_extensions:
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.superfences
extra_javascript:
  - https://cdn.jsdelivr.net/npm/mathjax@3/es5/tex-mml-chtml.js
