//! As Helm's post-renderer, `preview` has to use the cluster and the namespace that Helm uses. Helm
//! tells a post-renderer neither, so they are read from its own command line.

use std::process::Command;

use super::Preview;

pub fn follow(preview: &mut Preview) {
    if std::env::var_os("HELM_PLUGIN_NAME").is_none() {
        return;
    }
    let words = parents_words();
    let given = |flags: &[&str], variable: &str| {
        let value = |(at, word): (usize, &String)| {
            flags.iter().find_map(|flag| match word.strip_prefix(flag)? {
                "" => words.get(at + 1).cloned(),
                joined => joined
                    .strip_prefix('=')
                    .or((flag.len() == 2).then_some(joined))
                    .map(str::to_owned),
            })
        };
        words
            .iter()
            .enumerate()
            .rev()
            .find_map(value)
            .or_else(|| std::env::var(variable).ok())
            .filter(|it| !it.is_empty())
    };
    let common = &mut preview.common;
    for (option, flags, variable) in [
        (&mut common.namespace, &["--namespace", "-n"][..], "HELM_NAMESPACE"),
        (&mut common.server, &["--kube-apiserver"], "HELM_KUBEAPISERVER"),
        (&mut common.certificate_authority, &["--kube-ca-file"], "HELM_KUBECAFILE"),
        (&mut common.token, &["--kube-token"], "HELM_KUBETOKEN"),
        (&mut common.impersonate, &["--kube-as-user"], "HELM_KUBEASUSER"),
    ] {
        *option = option.take().or_else(|| given(flags, variable));
    }
    common.kubeconfig =
        common.kubeconfig.take().or_else(|| given(&["--kubeconfig"], "").map(Into::into));
    if common.contexts.is_empty() {
        common.contexts.extend(given(&["--kube-context"], "HELM_KUBECONTEXT"));
    }
    // Helm renders before it creates the namespace.
    preview.allow_missing_namespace |=
        words.iter().any(|it| it == "--create-namespace" || it == "--create-namespace=true");
}

fn parents_words() -> Vec<String> {
    let parent = std::os::unix::process::parent_id().to_string();
    let exact = std::fs::read(format!("/proc/{parent}/cmdline")).map(|bytes| (bytes, '\0'));
    let by_ps = || {
        Command::new("ps")
            .args(["-ww", "-o", "args=", "-p", &parent])
            .output()
            .map(|output| (output.stdout, ' '))
    };
    let (bytes, separator) = exact.or_else(|_| by_ps()).unwrap_or_default();
    String::from_utf8_lossy(&bytes).trim_end().split(separator).map(str::to_owned).collect()
}
