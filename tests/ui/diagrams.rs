//! Lineage export.

use crate::site::builder;

#[test]
fn a_name_cannot_leave_its_label() {
    let sc = builder().build().unwrap();
    let rdd = sc.range_with(0..1, 1).named("a\"]; <b>&lt;\n\\N `é`");
    assert!(rdd.to_graphviz().contains(r#"[label="a\"]; <b>&amp;lt; \\N `é`\nRangeRdd[0], 1 partition\n"#));
    assert!(rdd.to_mermaid().contains(r#"rdd0("a#34;#93;#59; #60;b#62;#38;lt#59; #92;N #96;é#96;<br>RangeRdd"#));
}

#[test]
fn a_deep_lineage_with_shared_parents_has_each_rdd_once() {
    let sc = builder().build().unwrap();
    let rdd = (0..20_000).fold(sc.range_with(0..1, 1), |rdd, _| rdd.cartesian(&rdd).map(|(n, _)| n));
    assert_eq!(rdd.to_graphviz().matches("label=").count(), 40_001);
    assert_eq!(rdd.to_mermaid().matches("-->").count(), 60_000);
}
