package org.apache.spark.scheduler;

public abstract class SparkListener {
    public void onOtherEvent(SparkListenerEvent event) {}

    public void onJobStart(SparkListenerJobStart start) {}

    public void onJobEnd(SparkListenerJobEnd end) {}

    public void onApplicationEnd(SparkListenerApplicationEnd end) {}
}
