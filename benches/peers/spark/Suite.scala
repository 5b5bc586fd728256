// The suite on Apache Spark's RDD API, as an experienced Scala user would write it.
import org.apache.spark.{HashPartitioner, SparkConf, SparkContext}

object Draw {
  def apply(seed: Long, stream: Long, i: Long): Long = {
    var z = seed + stream * 0x632be59bd9b4e019L + (i + 1) * 0x9e3779b97f4a7c15L
    z = (z ^ (z >>> 30)) * 0xbf58476d1ce4e5b9L
    z = (z ^ (z >>> 27)) * 0x94d049bb133111ebL
    (z ^ (z >>> 31)) >>> 1
  }

  def filled(size: Int, byte: Long): Array[Byte] = {
    val bytes = new Array[Byte](size)
    java.util.Arrays.fill(bytes, byte.toByte)
    bytes
  }

  def nearest(p: Array[Double], centres: Array[Array[Double]]): Int = {
    var best = 0; var bestDistance = Double.MaxValue; var c = 0
    while (c < centres.length) {
      val centre = centres(c); var distance = 0.0; var d = 0
      while (d < 8) { val x = p(d) - centre(d); distance += x * x; d += 1 }
      if (distance < bestDistance) { bestDistance = distance; best = c }
      c += 1
    }
    best
  }
}

object Suite {
  def run(sc: SparkContext, workload: String, scale: Double, seed: Long, words: String): Long = {
    val parts = sys.env.getOrElse("PARTITIONS", "16").toInt
    def rows(n: Long) = sc.range(0, n, 1, parts)
    def sized(n: Double) = (n * scale).toLong
    def reduce(n: Long, keys: Long) =
      rows(n).map(i => (Draw(seed, 0, i) % keys, i & 1023)).reduceByKey(_ + _, parts)
        .map { case (k, s) => (k + 1) * s * s }.fold(0L)(_ + _)

    workload match {
      case "wordcount" =>
        sc.textFile(words, parts).flatMap(_.split(' ')).map((_, 1L)).reduceByKey(_ + _, parts)
          .map { case (w, c) => c * c * w.length }.fold(0L)(_ + _)
      case "group_by_test" =>
        val n = sized(1e6)
        val pairs = rows(n).map(i => (Draw(seed, 0, i) % (n / 4), Draw.filled(1000, i % 251))).cache()
        val sum = pairs.count() + pairs.groupByKey(parts)
          .map { case (_, vs) => vs.size.toLong * vs.size + vs.map(_(999) & 255).sum }.fold(0L)(_ + _)
        pairs.unpersist(blocking = true)
        sum
      case "reduce_few" => reduce(sized(2e8), 1000)
      case "reduce_many" => reduce(sized(4e7), sized(4e7) / 4)
      case "sort" =>
        val runs = rows(sized(1e7)).map { i => val k = Draw(seed, 0, i); (k, Draw.filled(92, k % 251)) }
          .sortByKey(ascending = true, parts).mapPartitions { records =>
            var n = 0L; var sum = 0L; var weighted = 0L
            records.foreach { case (k, v) => val x = k + (v(91) & 255); sum += x; weighted += n * x; n += 1 }
            Iterator((n, sum, weighted))
          }.collect()
        runs.foldLeft((0L, 0L)) { case ((at, acc), (n, sum, w)) => (at + n, acc + at * sum + w) }._2
      case "join" =>
        val n = sized(2e7)
        rows(n).map(i => (Draw(seed, 0, i) % (n / 10), i & 1023))
          .join(rows(n / 10).map(i => (i, Draw(seed, 1, i) & 1023)), parts)
          .map { case (_, (a, b)) => a * b }.fold(0L)(_ + _)
      case "pagerank" =>
        val n = sized(1e6)
        val byNode = new HashPartitioner(parts)
        val links = rows(n * 10).map { i => val x = Draw(seed, 1, i) % n; (Draw(seed, 0, i) % n, x * x / n) }
          .groupByKey(byNode).mapValues(_.toArray).cache()
        var ranks = links.mapValues(_ => 1000000L)
        for (_ <- 1 to 10)
          ranks = links.join(ranks).values
            .flatMap { case (to, rank) => val share = rank / to.length; to.iterator.map((_, share)) }
            .reduceByKey(byNode, _ + _).mapValues(150000 + 85 * _ / 100)
        val sum = ranks.map { case (node, rank) => (node + 1) * rank }.fold(0L)(_ + _)
        links.unpersist(blocking = true)
        sum
      case "kmeans" =>
        val points = rows(sized(4e6)).map(i => Array.tabulate(8)(d => (Draw(seed, d, i) % 1000).toDouble)).cache()
        var centres = Array.tabulate(16, 8)((i, d) => (Draw(seed, d, i) % 1000).toDouble)
        for (_ <- 1 to 10) {
          val current = centres
          val sums = points.aggregate(Array.ofDim[Double](16, 9))(
            (acc, p) => {
              val sum = acc(Draw.nearest(p, current)); var d = 0
              while (d < 8) { sum(d) += p(d); d += 1 }
              sum(8) += 1; acc
            },
            (a, b) => { for (c <- 0 until 16; d <- 0 until 9) a(c)(d) += b(c)(d); a })
          centres = sums.map(s => s.take(8).map(_ / s(8)))
        }
        points.unpersist(blocking = true)
        centres.flatten.map(x => (x * 1000).toLong).sum
      case "tiny_jobs" =>
        (0L until sized(200)).map { job =>
          sc.range(0, 1000, 1, 8).map(i => ((i + job) % 10, i)).reduceByKey(_ + _, 8).collect()
            .map { case (k, s) => (k + 1) * s * s }.sum
        }.sum
    }
  }

  def main(args: Array[String]): Unit = {
    val Array(workload, scale, seed, words, repeats) = args: @unchecked
    val sc = new SparkContext(new SparkConf()
      .setMaster(sys.env.getOrElse("SPARK_MASTER", "local[*]")).setAppName(workload)
      .set("spark.ui.enabled", "false").set("spark.log.level", "ERROR")
      .set("spark.driver.host", "127.0.0.1").set("spark.driver.bindAddress", "127.0.0.1")
      .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
      .set("spark.kryo.referenceTracking", "false").set("spark.shuffle.compress", "false"))
    for (_ <- 1 to repeats.toInt) {
      val start = System.nanoTime()
      val checksum = run(sc, workload, scale.toDouble, seed.toLong, words)
      println(s"""{"seconds": ${(System.nanoTime() - start) / 1e9}, "checksum": $checksum}""")
    }
    sc.stop()
  }
}
