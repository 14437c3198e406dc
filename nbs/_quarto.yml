project:
  type: website
  resources: [katex]
  render: ["*.ipynb", "*/*.ipynb", "*/*.qmd"]

format:
  html:
    theme: default
    css: site.css
    include-after-body: site.html
    toc: true
    code-overflow: wrap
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
          - tutorials/tables.ipynb
          - tutorials/embeddings.ipynb
          - tutorials/retrieval.ipynb
          - tutorials/prices.ipynb
          - tutorials/leakage.ipynb
          - tutorials/pairs.ipynb
          - tutorials/streams.ipynb
          - tutorials/private.ipynb
          - tutorials/few_labels.ipynb
          - tutorials/from_metric_learn.ipynb
          - tutorials/no_gain.ipynb
          - tutorials/reading.ipynb
      - section: The course
        contents: course/*.ipynb
      - section: Reference
        href: reference/index.qmd
        contents: reference/*.qmd
      - section: Results
        contents:
          - results/tasks.ipynb
          - results/retrieval.ipynb
          - results/learners.ipynb
          - results/segments.ipynb
          - results/speed.ipynb
          - results/solvers.ipynb
          - results/survey.ipynb
          - results/random_moments.ipynb
          - results/published_tables.ipynb
      - section: Look up
        contents:
          - limits.ipynb
          - contributing.ipynb
          - migrations.ipynb
      - section: Tasks
        contents:
          - tasks/auto_metric.ipynb
          - tasks/predictors.ipynb
          - tasks/dependence.ipynb
          - tasks/held_out.ipynb
          - tasks/training_rows.ipynb
          - tasks/cluster_input.ipynb
          - tasks/auto_cluster.ipynb
          - tasks/cluster_profiles.ipynb
          - tasks/candidates.ipynb
          - tasks/loading.ipynb
      - section: Tools
        contents:
          - tools/compare.ipynb
          - tools/baselines.ipynb
          - tools/cluster_plots.ipynb
          - tools/demo.ipynb
          - tools/diagnostics.ipynb
          - tools/drawing.ipynb
          - tools/plots.ipynb
          - tools/reason_plots.ipynb
      - section: Metric learners
        contents: metric/*.ipynb
      - section: Compressive estimators
        contents:
          - compressive/k_means.ipynb
          - compressive/gaussian_mixture.ipynb
          - compressive/base.ipynb
          - compressive/clomp.ipynb
          - compressive/on_demand.ipynb
      - section: Decoding
        contents:
          - decoding/decoder.ipynb
          - decoding/lloyd.ipynb
          - decoding/em.ipynb
          - decoding/elbow.ipynb
          - decoding/diagnostics.ipynb
          - decoding/segments.ipynb
          - decoding/warm_start.ipynb
      - section: Sketches
        contents:
          - sketch/sketching.ipynb
          - sketch/outliers.ipynb
          - sketch/structured.ipynb
          - sketch/drift.ipynb
          - sketch/private_sketch.ipynb
          - sketch/arithmetic.ipynb
          - sketch/denoising.ipynb
          - sketch/files.ipynb
          - sketch/frequency_grid.ipynb
          - sketch/passes.ipynb
          - sketch/passing_sample.ipynb
          - sketch/privacy.ipynb
          - sketch/recipe.ipynb
          - sketch/standardising.ipynb
          - sketch/standard_copy.ipynb
          - sketch/flags.ipynb
          - sketch/streams.ipynb
          - sketch/summary.ipynb
          - sketch/wide.ipynb
      - section: Preprocessing
        contents: preprocessing/*.ipynb
      - section: Model selection
        contents: model_selection/*.ipynb
      - section: Solvers
        contents: solvers/*.ipynb
      - section: Supervision
        contents:
          - supervision/reader.ipynb
          - supervision/labels.ipynb
          - supervision/grouping.ipynb
          - supervision/target.ipynb
          - supervision/tuples.ipynb
          - supervision/comparisons.ipynb
          - supervision/skipping.ipynb
          - supervision/diagnostics.ipynb
          - supervision/matches.ipynb
          - supervision/relevance.ipynb
          - supervision/neighbours.ipynb
          - supervision/pair_sets.ipynb
          - supervision/partial.ipynb
          - supervision/sampling.ipynb
          - supervision/triplets.ipynb
      - section: Geometry
        contents: geometry/*.ipynb
      - section: Core
        contents: core/*.ipynb
