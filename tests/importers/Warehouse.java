import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.apache.hadoop.hive.metastore.client.builder.DatabaseBuilder;
import org.apache.hadoop.hive.metastore.client.builder.TableBuilder;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;

/** Fills the metastore at the given address through Hive's own client, as Hive 4 would. */
public class Warehouse {
    public static void main(String[] arguments) throws Exception {
        Configuration conf = MetastoreConf.newMetastoreConf();
        conf.set("metastore.thrift.uris", arguments[0]);
        HiveMetaStoreClient.setProcessorCapabilities(
                new String[] {"EXTWRITE", "HIVEFULLACIDWRITE", "HIVEMANAGEDINSERTWRITE"});
        HiveMetaStoreClient client = new HiveMetaStoreClient(conf);
        for (String name : List.of("ods", "dw")) {
            new DatabaseBuilder().setName(name).create(client, conf);
        }
        orc("orders").addCol("amount", "decimal(12,2)").addPartCol("day", "string").create(client, conf);
        orc("insert_only")
                .addTableParam("transactional", "true")
                .addTableParam("transactional_properties", "insert_only")
                .create(client, conf);
        view("totals", "SELECT sum(`orders`.`amount`) AS `total` FROM `ods`.`orders`").create(client, conf);
        view("broken", "SELECT `gone`.`total` FROM `ods`.`gone`").create(client, conf);
        System.exit(0);
    }

    static TableBuilder orc(String name) {
        return new TableBuilder()
                .setDbName("ods")
                .setTableName(name)
                .addCol("id", "bigint")
                .setSerdeLib("org.apache.hadoop.hive.ql.io.orc.OrcSerde")
                .setInputFormat("org.apache.hadoop.hive.ql.io.orc.OrcInputFormat")
                .setOutputFormat("org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat");
    }

    static TableBuilder view(String name, String query) {
        return new TableBuilder()
                .setDbName("dw")
                .setTableName(name)
                .setType("VIRTUAL_VIEW")
                .addCol("total", "decimal(22,2)")
                .setInputFormat("org.apache.hadoop.mapred.TextInputFormat")
                .setOutputFormat("org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat")
                .setViewOriginalText(query)
                .setViewExpandedText(query);
    }
}
