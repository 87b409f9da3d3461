// Package libraries names what both the analyzer and servicetest know of other people's code.
package libraries

// Observability lists the import paths of loggers, metrics and tracers, separated by white space.
// What they hold is not a service's state, and neither is that of the packages below them.
const Observability = `log expvar runtime/trace runtime/pprof github.com/rs/zerolog go.uber.org/zap
	github.com/sirupsen/logrus github.com/hashicorp/go-hclog github.com/go-logr k8s.io/klog github.com/golang/glog
	github.com/go-kit/log github.com/prometheus go.opentelemetry.io go.opencensus.io github.com/armon/go-metrics
	github.com/hashicorp/go-metrics github.com/VictoriaMetrics/metrics github.com/rcrowley/go-metrics
	github.com/DataDog/datadog-go github.com/HdrHistogram github.com/getsentry`
