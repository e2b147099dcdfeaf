package org.apache.spark.scheduler;

public abstract class SparkListenerJobStart implements SparkListenerEvent {}
