project:
  type: website
  resources: [katex]
  render: ["*.ipynb", "*/*.ipynb", "*.qmd"]

format:
  html:
    theme: default
    css: site.css
    toc: true
    highlight-style: a11y
    html-math-method: { method: katex, url: /katex/ }
    grid: { body-width: 1000px, sidebar-width: 270px, margin-width: 170px }
    header-includes: <link rel="icon" href="data:,">

website:
  title: metriclearn
  search: true
  bread-crumbs: false
  page-navigation: true
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - text: Home
        href: index.ipynb
      - section: Tutorials
        contents:
          - tutorials/neighbours.ipynb
          - tutorials/pairs.ipynb
          - tutorials/reading.ipynb
          - tutorials/streams.ipynb
          - tutorials/few_labels.ipynb
          - tutorials/from_metric_learn.ipynb
      - section: The course
        contents:
          - metric/mahalanobis.ipynb
          - metric/sdp.ipynb
          - metric/pgdm.ipynb
          - metric/lmnn.ipynb
          - metric/dml_eig.ipynb
          - compressive/sketching.ipynb
          - compressive/clomp.ipynb
      - section: Further methods
        contents:
          - metric/whitening.ipynb
          - metric/rca.ipynb
          - metric/pola.ipynb
          - metric/kernels.ipynb
          - metric/threshold.ipynb
          - compressive/ladder.ipynb
          - compressive/decoder.ipynb
          - compressive/mixtures.ipynb
          - tools/evaluation.ipynb
      - section: Results
        contents:
          - results/speed.ipynb
          - results/survey.ipynb
          - results/random_moments.ipynb
          - results/published_tables.ipynb
      - section: Look up
        contents:
          - reference.qmd
          - compressive/files.ipynb
          - limits.ipynb
          - contributing.ipynb
      - section: Under the bonnet
        contents:
          - core/validation.ipynb
          - core/runtime.ipynb
          - metric/supervision.ipynb
          - metric/constraints.ipynb
          - metric/triplets.ipynb
          - metric/pairs.ipynb
          - metric/scans.ipynb
          - metric/learner.ipynb
          - compressive/fourier.ipynb
          - compressive/moments.ipynb
          - compressive/summary.ipynb
          - compressive/streams.ipynb
          - tools/plots.ipynb
          - core/style.ipynb
          - tools/demo.ipynb
