# The site that `make docs` builds with Zensical.
site_name: feedline
site_dir: build/site
docs_dir: build/docs  # which tools/gather_site.py fills
use_directory_urls: false  # so that it can be read from a folder

theme:
  font: false  # which would be fetched from elsewhere
  features: [content.code.copy, navigation.sections, navigation.footer, search.highlight]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: teal }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: teal }

extra_css: [site.css]

markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true }

nav:
  - Home: README.md
  - Start here:
      - pytorch.md
      - coming-from-dali.md
      - first-pipeline.md
      - recipes.md
      - dynamic.md
      - examples.md
  - Data:
      - readers.md
      - shards.md
      - tables.md
      - remote.md
      - objects.md
      - python.md
      - bad-data.md
  - Training:
      - loader.md
      - epochs.md
      - frameworks.md
      - scaling.md
      - gpu.md
      - serving.md
  - Operators:
      - images.md
      - colour-and-filters.md
      - warps.md
      - detection.md
      - audio.md
      - video.md
  - Tools:
      - inspecting.md
      - commands.md
      - performance.md
  - Reference:
      - reference/pipeline.md
      - reference/tensors.md
      - reference/loaders.md
      - reference/iterators.md
      - Operators:
          - operators/README.md
          - operators/readers.md
          - operators/decoders.md
          - operators/images.md
          - operators/geometry.md
          - operators/audio.md
          - operators/random.md
          - operators/tensors.md
      - transforms.md
      - differences.md
      - CHANGELOG.md
  - Changing feedline:
      - CONTRIBUTING.md
      - internals.md
