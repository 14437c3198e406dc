project:
  type: website
  resources: [katex, minisearch, stemmer, search.js]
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
  search: false
  bread-crumbs: false
  page-navigation: true
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - text: Home
        href: index.ipynb
      - section: Guide
        contents:
          - guide/tables.ipynb
          - guide/missing_values.ipynb
          - guide/predicting.ipynb
          - guide/class_imbalance.ipynb
          - guide/cross_validation.ipynb
          - guide/feature_importance.ipynb
          - guide/embeddings.ipynb
          - guide/clustering.ipynb
          - guide/saving.ipynb
          - guide/dask.ipynb
          - limits.ipynb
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
      - section: Course
        contents: course/*.ipynb
      - section: Reference
        contents:
          - reference/index.qmd
          - section: Classes and functions
            contents: reference/*.qmd
          - section: Learners, explained
            contents:
              - metric/gp_metric.ipynb
              - metric/rfm.ipynb
              - metric/lmnn.ipynb
              - metric/nca.ipynb
              - metric/mlkr.ipynb
              - metric/lfda.ipynb
              - metric/dml_eig.ipynb
              - metric/pgdm.ipynb
              - metric/itml.ipynb
              - metric/gmml.ipynb
              - metric/sdml.ipynb
              - metric/lsml.ipynb
              - metric/scml.ipynb
              - metric/pola.ipynb
              - metric/rca.ipynb
              - metric/mahalanobis.ipynb
              - metric/cosine_adapter.ipynb
              - metric/query_adapter.ipynb
              - metric/kernels.ipynb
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
      - section: Internals
        contents:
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
          - section: Metrics
            contents:
              - metric/base.ipynb
              - metric/calibration.ipynb
              - metric/effects.ipynb
              - metric/intervals.ipynb
              - metric/kernel_rule.ipynb
              - metric/learner.ipynb
              - metric/odds.ipynb
              - metric/pair_problem.ipynb
              - metric/prediction_rules.ipynb
              - metric/priors.ipynb
              - metric/recognition.ipynb
              - metric/search.ipynb
              - metric/settings.ipynb
              - metric/shares.ipynb
              - metric/soft_neighbours.ipynb
              - metric/tempering.ipynb
              - metric/threshold.ipynb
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
