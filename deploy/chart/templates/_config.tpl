{{/* A file's key in the ConfigMap. A key can hold no slash or space, so the volume maps such a key back to its path. */}}
{{- define "kube-usher.configKey" -}}
{{- regexMatch "^[-._a-zA-Z0-9]+$" . | ternary . (printf "%s-%s" (sha256sum . | trunc 8) (regexReplaceAll "[^-._a-zA-Z0-9]" (base .) "_")) -}}
{{- end -}}

{{/* A map of files by path, as JSON by key. */}}
{{- define "kube-usher.configData" -}}
{{- $data := dict -}}
{{- range $path, $content := . -}}
  {{- $_ := set $data (include "kube-usher.configKey" $path) $content -}}
{{- end -}}
{{- toJson $data -}}
{{- end -}}

{{/* The source of an app's configuration volume. */}}
{{- define "kube-usher.configVolume" -}}
{{- $items := list -}}
{{- $isMapped := false -}}
{{- range keys .config.files .config.binaryFiles | sortAlpha -}}
  {{- $key := include "kube-usher.configKey" . -}}
  {{- $items = append $items (dict "key" $key "path" .) -}}
  {{- $isMapped = or $isMapped (ne $key .) -}}
{{- end -}}
name: {{ .config.name | quote }}
{{- if $isMapped }}
items: {{ toJson $items }}
{{- end }}
{{- end -}}

{{/* A ConfigMap that is named for its content, so that a change reaches new replicas only. */}}
{{- define "kube-usher.configMap" -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .name }}
  namespace: {{ .app.namespace | quote }}
  labels: {{- toYaml .app.labels | nindent 4 }}
  annotations:
    # Argo CD cannot look up what old replicas still mount. This has it wait for the rollout, and keeps it from
    # copying the files into an annotation, which has less room for them.
    argocd.argoproj.io/sync-options: PruneLast=true,ServerSideApply=true
immutable: true
data: {{ .data }}
{{- if ne .binaryData "{}" }}
binaryData: {{ .binaryData }}
{{- end }}
{{- end -}}
