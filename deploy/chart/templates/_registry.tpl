{{/*
Gives the validator the defaulter's way to registries, since it verifies the digests that the defaulter pins.
It changes `validator` in place, and keeps whatever that has set for itself.
*/}}
{{- define "kube-usher.shareRegistrySettings" -}}
{{- $from := .defaulter -}}
{{- $to := .validator -}}
{{- $files := list -}}

{{- $own := include "kube-usher.registryFlags" $to | fromJson -}}
{{- range $flag, $file := include "kube-usher.registryFlags" $from | fromJson -}}
  {{- if not (hasKey $own $flag) -}}
    {{- $_ := set $to "extraArgs" (append ($to.extraArgs | default list) (printf "%s=%s" $flag $file)) -}}
    {{- $files = append $files $file -}}
  {{- end -}}
{{- end -}}

{{- $names := list -}}
{{- range $to.extraEnv }}{{ $names = append $names .name }}{{ end -}}
{{- range $from.extraEnv -}}
  {{- if and (regexMatch "^((?i:https?_proxy|no_proxy)|NODE_USE_ENV_PROXY|NODE_EXTRA_CA_CERTS)$" .name) (not (has .name $names)) -}}
    {{- $_ := set $to "extraEnv" (append ($to.extraEnv | default list) .) -}}
    {{- if eq .name "NODE_EXTRA_CA_CERTS" }}{{ $files = append $files (.value | default "") }}{{ end -}}
  {{- end -}}
{{- end -}}

{{- $taken := list -}}
{{- range $to.extraVolumeMounts }}{{ $taken = append $taken (clean .mountPath) }}{{ end -}}
{{- $volumes := dict -}}
{{- range $mount := $from.extraVolumeMounts -}}
  {{- $path := clean $mount.mountPath -}}
  {{- $holdsAFile := false -}}
  {{- range $files }}{{ $holdsAFile = or $holdsAFile (hasPrefix (printf "%s/" $path) (printf "%s/" (clean .))) }}{{ end -}}
  {{- if and $holdsAFile (not (has $path $taken)) -}}
    {{- /* The validator may have another volume of the same name. */ -}}
    {{- $name := printf "defaulter-%s" (sha256sum $mount.name | trunc 8) -}}
    {{- $_ := set $volumes $mount.name $name -}}
    {{- $_ = set $to "extraVolumeMounts" (append ($to.extraVolumeMounts | default list) (set (deepCopy $mount) "name" $name)) -}}
  {{- end -}}
{{- end -}}
{{- range $from.extraVolumes -}}
  {{- if hasKey $volumes .name -}}
    {{- $_ := set $to "extraVolumes" (append ($to.extraVolumes | default list) (set (deepCopy .) "name" (get $volumes .name))) -}}
  {{- end -}}
{{- end -}}

{{- $_ := set $to "pullSecretNamespaces" $from.pullSecretNamespaces -}}
{{- /* A validator with no egress rules can reach everything already. */ -}}
{{- if $to.networkPolicy.egress -}}
  {{- $_ = set $to.networkPolicy "egress" (concat $to.networkPolicy.egress ($from.networkPolicy.egress | default list) | uniq) -}}
{{- end -}}
{{- end -}}

{{/* The files that an app's registry flags name, as JSON by flag. A flag's value follows an equals sign, or stands next. */}}
{{- define "kube-usher.registryFlags" -}}
{{- $files := dict -}}
{{- $previous := "" -}}
{{- range $argument := .extraArgs -}}
  {{- range $flag := list "--docker-config" "--registry-ca-file" -}}
    {{- if or (eq $previous $flag) (hasPrefix (printf "%s=" $flag) $argument) -}}
      {{- $_ := set $files $flag (trimPrefix (printf "%s=" $flag) $argument) -}}
    {{- end -}}
  {{- end -}}
  {{- $previous = $argument -}}
{{- end -}}
{{- toJson $files -}}
{{- end -}}
