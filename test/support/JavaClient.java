// Apache's own client, as another team's program would use it.
//   produce BROKER TOPIC        reads lines of codec, key, value and NAME=VALUE headers, with tabs between
//                               them, and prints the partition of each
//   consume BROKER TOPIC GROUP  prints each value and commits after each poll, until its input ends

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.*;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.serialization.*;

public class JavaClient {
  static final BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
  static final PrintStream out = new PrintStream(System.out, true, UTF_8);

  public static void main(String[] args) throws Exception {
    if (args[0].equals("produce")) produce(args[1], args[2]);
    else consume(args[1], args[2], args[3]);
  }

  static void produce(String broker, String topic) throws Exception {
    var producers = new HashMap<String, Producer<String, String>>();
    var sent = new ArrayList<Future<RecordMetadata>>();
    for (var line : in.lines().toList()) {
      var fields = line.split("\t");
      var record = new ProducerRecord<>(topic, fields[1], fields[2]);
      for (var header : Arrays.copyOfRange(fields, 3, fields.length)) {
        var pair = header.split("=", 2);
        record.headers().add(pair[0], pair[1].getBytes(UTF_8));
      }
      var producer = producers.computeIfAbsent(fields[0], codec -> new KafkaProducer<>(
          Map.of("bootstrap.servers", broker, "compression.type", codec, "batch.size", 500_000, "linger.ms", 200),
          new StringSerializer(), new StringSerializer()));
      sent.add(producer.send(record));
    }
    for (var result : sent) out.println(result.get().partition());
    producers.values().forEach(Producer::close);
  }

  static void consume(String broker, String topic, String group) {
    var ended = CompletableFuture.supplyAsync(() -> in.lines().count());
    Map<String, Object> settings = Map.of(
        "bootstrap.servers", broker, "group.id", group, "auto.offset.reset", "earliest", "enable.auto.commit", false);
    try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(List.of(topic));
      while (!ended.isDone()) {
        for (var record : consumer.poll(Duration.ofMillis(100))) out.println(record.value());
        consumer.commitSync();
      }
    }
  }
}
