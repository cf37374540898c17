{{- /* A misspelt value would silently keep its default, such as MinIO in place of an outside store. */}}
{{- $placing := list "nodeSelector" "tolerations" "affinity" "runtimeClassName" "resources" }}
{{- $stateful := concat $placing (list "url" "existingSecret" "size" "storageClass") }}
{{- $known := dict
  "" (list "images" "existingSecret" "env" "proxy" "services" "workers" "label" "s3" "redis" "networkPolicy" "metrics" "global")
  "images" (list "registry" "tag" "service" "cpu" "cuda" "proxy" "redis" "minio" "pullPolicy" "pullSecrets")
  "proxy" (concat $placing (list "replicas" "tlsSecret" "service"))
  "proxy.service" (list "type" "port" "annotations" "allowPlaintext")
  "services" (list "preferences" "training" "scoring" "evaluation" "orchestrator")
  "services.orchestrator" $placing
  "workers" (list "cpu" "gpu")
  "label" (concat $placing (list "dataset" "name" "options" "ingress"))
  "label.ingress" (list "host" "tlsSecret" "className" "annotations")
  "s3" (append $stateful "region")
  "redis" $stateful
  "networkPolicy" (list "enabled" "clients" "labellers" "metrics")
  "metrics" (list "podMonitor")
}}
{{- range list "preferences" "training" "scoring" "evaluation" }}
{{- $_ := set $known (print "services." .) (append $placing "replicas") }}
{{- end }}
{{- range list "cpu" "gpu" }}
{{- $_ := set $known (print "workers." .) (concat $placing (list "replicas" "drainSeconds" "autoscaling")) }}
{{- $_ := set $known (print "workers." . ".autoscaling") (list "enabled" "min" "max") }}
{{- end }}
{{- range $path, $allowed := $known }}
{{- $given := $.Values }}
{{- range compact (splitList "." $path) }}{{ $given = index $given . }}{{ end }}
{{- range $key, $_ := $given }}
{{- if not (has $key $allowed) }}
{{- fail (printf "There is no value called %s. Use one of: %s." (trimPrefix "." (print $path "." $key)) (join ", " $allowed)) }}
{{- end }}
{{- end }}
{{- end }}
