site_name: sparsetomo
site_description: Microwave tomography by sparse coding

nav:
  - index.md
  - Tomography:
      - first-steps.md
      - own-measurement.md
      - polarization-and-metal.md
      - three-dimensions.md
      - conventions.md
      - sparse-method.md
      - prior-knowledge.md
      - uncertainty.md
      - methods.md
      - comparing-methods.md
      - own-method.md
      - batches-and-clusters.md
  - Sparse toolbox:
      - sparse-solvers.md
      - dictionaries.md
      - linear-imaging.md
      - inpainting.md
      - super-resolution.md
      - mri.md
      - interferometry.md
  - Reference:
      - api-reference.md
      - command-reference.md
      - file-formats.md
      - building.md
      - cpp-embedding.md
      - benchmarks.md
      - architecture.md

theme:
  name: readthedocs
  highlightjs: false

markdown_extensions:
  - attr_list
  - mkdocs-click
  - pymdownx.superfences
  - tables

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            members_order: source
            merge_init_into_class: true

validation:
  anchors: warn
