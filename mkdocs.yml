site_name: widemargin
site_description: Exact kernel SVMs and nearest neighbours, tuned by cross-validation in seconds

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

nav:
  - index.md
  - tutorial.md
  - choosing.md
  - Guides:
      - tuning.md
      - tables.md
      - validation.md
      - decisions.md
      - explanations.md
      - images.md
      - embeddings.md
      - scaling.md
      - export.md
  - Coming from other tools:
      - migrating.md
      - libsvm-tools.md
  - Reference:
      - commands.md
      - files.md
      - python.md
      - mathematics.md
      - api.md
  - Background:
      - performance.md
      - study.md
      - architecture.md
      - development.md

validation:
  omitted_files: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            # The estimators' constructors are made at run time, from their fields.
            docstring_options: { warn_unknown_params: false, warn_missing_types: false }
            heading_level: 2
            inherited_members: true
            show_bases: false
            show_root_heading: true
            show_source: false
