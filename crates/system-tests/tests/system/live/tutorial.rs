//! Runs the commands of the tutorial, and looks for the output that it shows.

use system_tests::kubewarden::ClusterWithKubewarden;

#[test]
fn the_tutorial_runs_as_it_is_written_and_so_do_the_commands_that_init_prints() {
    let cluster = ClusterWithKubewarden::start();
    let reader = cluster.reader();
    reader.follow("docs/tutorial.md", |_| {});

    let mends =
        "set -e; grep -o 'kubectl propagate label .*' values.yaml | sed 's/$/ --yes/' | bash -e";
    reader.run(mends).exits(0);
    let labelled = reader.run("kubectl get namespaces -l cost-center,team -o name").stdout;
    assert_eq!(labelled.lines().count(), 4, "{labelled}");

    let sheet = "printf 'Cost Centre,Name\\nretail,Shops\\n' | kubectl propagate init --sheet -";
    reader.run(sheet).exits(0).says("Not in the sheet: research");
    reader.run("kubectl propagate label namespaces --all team=all --yes").exits(0);
    reader.run("kubectl get namespace kube-system --show-labels | grep -c team=").says("0");
    reader.run("kubectl -n lab get pods --show-labels").says("team=all");

    let idle = "--set 'settings.exceptions[0].namespace=lab,settings.exceptions[0].name=gone,settings.exceptions[0].reason=a' \
                --set controller.enabled=true,controller.image=i --set 'controller.allocateBy={unit}'";
    let upgrade = "helm upgrade labels charts/namespace-label-propagator -n kubewarden --reset-then-reuse-values";
    reader.run(&format!("{upgrade} {idle}")).exits(0);
    let checked = reader.run("kubectl propagate check --cluster --fail-on warnings").exits(1);
    checked.says("fits nothing").says("allocateBy names unit");
}
