site_name: graphrt
site_dir: build/manual
use_directory_urls: false
hooks: [tools/manual.py]
watch: [README.md, python/graphrt]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_options: { warn_missing_types: false }
            docstring_section_style: list
            extensions: [tools/manual.py]
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

# tools/manual.py makes index.md, the reference, and a page for each source file that is linked to.
not_in_nav: /source/
nav:
  - Start: [index.md, install.md, stand-ins.md]
  - Tutorials:
      - tutorials/first-model.md
      - tutorials/recommender.md
      - tutorials/potential.md
      - tutorials/communities.md
  - Graphs and data: [graphs.md, types.md, points.md, tables.md, files.md, algorithms.md, networkx.md]
  - Learning: [message-passing.md, sampling.md, torch.md, jax.md, distributed.md, migration.md]
  - The runtime: [arrays.md, exchange.md, gpu.md, native.md]
  - Reference:
      - api.md
      - reference/graphrt.md
      - reference/graphrt.torch.md
      - reference/graphrt.torch.nn.md
      - reference/graphrt.jax.md
      - reference/graphrt.io.md
      - reference/graphrt.cuda.md
      - reference/graphrt.distributed.md
      - glossary.md
  - The project: [benchmarks.md, architecture.md, contributing.md]
