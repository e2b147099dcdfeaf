package com.example.ledger;

import java.util.Collections;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.execution.streaming.Sink;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.CreatableRelationProvider;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.sources.RelationProvider;
import org.apache.spark.sql.sources.StreamSinkProvider;
import org.apache.spark.sql.sources.TableScan;
import org.apache.spark.sql.streaming.OutputMode;
import org.apache.spark.sql.types.StructType;
import scala.collection.Seq;
import scala.collection.immutable.Map;

/** A connector of Spark's first API that has no rows, and takes any name for its dataset. */
public class Ledger implements DataSourceRegister, RelationProvider, CreatableRelationProvider, StreamSinkProvider {
    public String shortName() {
        return "ledger";
    }

    public BaseRelation createRelation(SQLContext context, Map<String, String> parameters) {
        return new Entries(context, parameters);
    }

    public BaseRelation createRelation(SQLContext context, SaveMode mode, Map<String, String> parameters, Dataset<Row> rows) {
        return new Entries(context, parameters);
    }

    public Sink createSink(SQLContext context, Map<String, String> parameters, Seq<String> partitions, OutputMode mode) {
        return new Feed();
    }

    public static class Feed implements Sink {
        public void addBatch(long id, Dataset<Row> rows) {}
    }

    public static class Entries extends BaseRelation implements TableScan {
        private final SQLContext context;
        private final Map<String, String> parameters;

        Entries(SQLContext context, Map<String, String> parameters) {
            this.context = context;
            this.parameters = parameters;
        }

        public SQLContext sqlContext() {
            return context;
        }

        public StructType schema() {
            return StructType.fromDDL("n INT");
        }

        public RDD<Row> buildScan() {
            return context.createDataFrame(Collections.<Row>emptyList(), schema()).rdd();
        }
    }
}
