package org.apache.spark.scheduler;

public abstract class SparkListenerJobEnd implements SparkListenerEvent {}
