//! Points as an OTLP request. It is sent as Protocol Buffers, since not every receiver reads JSON.
//!
//! They are gauges. Some stores drop deltas, and would take a corrected counter for a restarted one.

use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue, any_value};
use opentelemetry_proto::tonic::metrics::v1 as otlp;
use opentelemetry_proto::tonic::resource::v1::Resource;

use crate::telemetry::figures::{Figure, Metric, Series, UNITS_PER_USD};

const SERVICE: &str = "runecho";

/// `points` are sorted by metric.
pub(crate) fn request(points: &[(Series, Figure)]) -> ExportMetricsServiceRequest {
    let metrics = points.chunk_by(|a, b| a.0.metric == b.0.metric).map(metric);
    // A version or a host name here could become a label, and a second copy of every series.
    let resource =
        Resource { attributes: vec![attribute(("service.name", SERVICE))], ..Default::default() };
    let scope = InstrumentationScope { name: SERVICE.to_owned(), ..Default::default() };
    let scoped =
        otlp::ScopeMetrics { scope: Some(scope), metrics: metrics.collect(), ..Default::default() };
    let all = otlp::ResourceMetrics {
        resource: Some(resource),
        scope_metrics: vec![scoped],
        ..Default::default()
    };
    ExportMetricsServiceRequest { resource_metrics: vec![all] }
}

fn metric(points: &[(Series, Figure)]) -> otlp::Metric {
    let (name, unit, kind, description) = match points[0].0.metric {
        Metric::Cost => ("runecho.cost.usd", "{USD}", "", "What a session has cost"),
        Metric::OwnCost => ("runecho.own_cost.usd", "{USD}", "", "What RunEcho's own calls cost"),
        Metric::Tokens => ("runecho.tokens", "{token}", "type", "The tokens that a session used"),
        Metric::VerifyRuns => {
            ("runecho.verify.runs", "{run}", "result", "Runs of a verify command")
        }
        Metric::Faults => ("runecho.faults", "{fault}", "signal", "The faults that were raised"),
    };
    let point = |(series, Figure { amount, time_ms }): &(Series, Figure)| {
        let labels = [
            ("project", &*series.project),
            ("session.id", &series.session),
            ("task", &series.task),
            ("model", &series.model),
            (kind, &series.kind),
        ];
        let is_money = matches!(series.metric, Metric::Cost | Metric::OwnCost);
        let value = *amount as f64 / if is_money { UNITS_PER_USD } else { 1.0 };
        otlp::NumberDataPoint {
            attributes: labels.into_iter().filter(|it| !it.1.is_empty()).map(attribute).collect(),
            time_unix_nano: time_ms.unsigned_abs() * 1_000_000,
            value: Some(otlp::number_data_point::Value::AsDouble(value)),
            ..Default::default()
        }
    };
    let gauge = otlp::Gauge { data_points: points.iter().map(point).collect() };
    otlp::Metric {
        name: name.to_owned(),
        description: description.to_owned(),
        unit: unit.to_owned(),
        data: Some(otlp::metric::Data::Gauge(gauge)),
        ..Default::default()
    }
}

fn attribute((key, value): (&str, &str)) -> KeyValue {
    let value = AnyValue { value: Some(any_value::Value::StringValue(value.to_owned())) };
    KeyValue { key: key.to_owned(), value: Some(value), ..Default::default() }
}
