site_name: pybridge
site_description: Why people drop out of a panel survey, who will miss the next wave, and what to do about it.
theme:
  name: readthedocs
  highlightjs: false  # it would be loaded from another host
use_directory_urls: false  # so that the site also opens from a folder
validation:
  omitted_files: warn
  anchors: warn
# The reference's first page lists its other pages.
not_in_nav: |
  /reference/*
nav:
  - index.md
  - tutorial.md
  - Guides:
      - guides/paper.md
      - guides/fieldwork.md
      - guides/release.md
      - guides/referee.md
  - Your data:
      - files.md
      - panels.md
      - recipes.md
      - columns.md
  - Analyses:
      - effects.md
      - hazard.md
      - prediction.md
      - fieldwork.md
      - weights.md
      - robustness.md
  - Interfaces:
      - explorer.md
      - r.md
      - studies.md
      - hdm.md
      - reference/index.md
  - Methods:
      - methods/index.md
      - methods/panels.md
      - methods/features.md
      - methods/effects.md
      - methods/hazard.md
      - methods/prediction.md
      - methods/fieldwork.md
      - methods/weights.md
      - methods/robustness.md
  - Benchmarks:
      - benchmarks/index.md
      - benchmarks/files.md
      - benchmarks/panels.md
      - benchmarks/stability.md
      - benchmarks/effects.md
      - benchmarks/hazard.md
      - benchmarks/prediction.md
      - benchmarks/fieldwork.md
      - benchmarks/weights.md
      - benchmarks/robustness.md
  - Developers:
      - architecture.md
