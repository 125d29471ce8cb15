site_name: pilegym
site_description: A reinforcement learning benchmark of two card games
use_directory_urls: false # so that site/index.html opens without a server
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/hooks.py]
watch: [README.md, CHANGELOG.md]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # the site loads nothing from elsewhere
  palette: { primary: teal }
  features: [navigation.sections, toc.integrate, navigation.footer, content.code.copy]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            line_length: 80
            docstring_section_style: list
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            filters: ["!^_"]

nav:
  - Home: index.md
  - quickstart.md
  - Guides:
      - suite.md
      - evaluating.md
      - training.md
      - jax.md
      - language-models.md
      - planning.md
      - self-play.md
      - frameworks.md
      - scaling.md
      - play.md
  - Games:
      - pile-on.md
      - seeds/pile-on.md
      - steal-the-pile.md
      - seeds/steal-the-pile.md
      - batches.md
  - Reference:
      - agents.md
      - solver.md
      - results.md
      - speed.md
      - formats.md
      - api.md
      - code.md
      - glossary.md
      - CHANGELOG.md
