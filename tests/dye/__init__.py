"""The dye test: random pipelines on real Spark, with the data as the oracle of the graph."""
