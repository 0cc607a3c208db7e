//! Pods get the default amounts of their namespace's LimitRanges, and pods and claims must stay within their bounds.

use async_trait::async_trait;
use keelson_api::core::v1::{LimitRange, LimitRangeItem, PersistentVolumeClaim, Pod};
use keelson_apimachinery::meta::{Object, Quantity};
use keelson_apiserver::admission::{Admission, Attributes};
use keelson_apiserver::{Result, join_messages};

use super::pod_resources::{Side, declared};
use super::request::{creates, list, typed, typed_mut, updates, writes};
use crate::checks::lists::Seen;
use crate::checks::resources::ResourceList;

// Each amount of a range counts for each container, so two small objects could otherwise fill the memory.
const MAX_DEFAULTED_AMOUNTS: usize = 100_000;
const MAX_FAULTS: usize = 10_000;

pub(super) struct LimitRanger;

#[async_trait]
impl Admission for LimitRanger {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        // A new range must not keep a finalizer from being removed.
        let is_leaving = request.old.is_some_and(|old| old.meta().deletion_timestamp.is_some());
        let sets_amounts = creates(request, "", "pods")
            || updates(request, "", "pods", "resize")
            || writes(request, "", "persistentvolumeclaims");
        sets_amounts && !is_leaving
    }

    async fn mutate(&self, request: &Attributes<'_>, object: Option<&mut Box<dyn Object>>) -> Result<()> {
        let Some(pod) = typed_mut::<Pod>(object) else { return Ok(()) };
        let (ranges, mut room) = (list(request, request.context.namespace()).await?, MAX_DEFAULTED_AMOUNTS);
        let filled = ranges.iter().try_for_each(|range| fill_defaults(pod, range, &mut room));
        filled.map_err(|why| request.forbidden(Some(pod), why))
    }

    async fn validate(&self, request: &Attributes<'_>, object: Option<&dyn Object>) -> Result<()> {
        for range in list::<LimitRange>(request, request.context.namespace()).await? {
            let mut faults = Faults::default();
            range.spec.limits.iter().for_each(|bounds| faults.check(bounds, object));
            let mut seen = Seen::new();
            let distinct: Vec<_> = faults.0.iter().map(String::as_str).filter(|fault| seen.insert(*fault)).collect();
            if !distinct.is_empty() {
                return Err(request.forbidden(object, join_messages(&distinct)));
            }
        }
        Ok(())
    }
}

fn fill_defaults(pod: &mut Pod, range: &LimitRange, room: &mut usize) -> Result<(), String> {
    let items = || range.spec.limits.iter().filter(|item| item.type_ == "Container");
    let requests: ResourceList = items().flat_map(|item| item.default_request.clone()).collect();
    let limits: ResourceList = items().flat_map(|item| item.default.clone()).collect();
    let amounts = (pod.spec.containers.len() + pod.spec.init_containers.len()) * (requests.len() + limits.len());
    let too_many = || format!("the limit ranges would give it more than {MAX_DEFAULTED_AMOUNTS} default amounts");
    *room = room.checked_sub(amounts).ok_or_else(too_many)?;
    let mut notes = Vec::new();
    for (role, containers) in
        [("container", &mut pod.spec.containers), ("init container", &mut pod.spec.init_containers)]
    {
        for container in containers {
            let own = &mut container.resources;
            for (noun, own, defaults) in
                [("request", &mut own.requests, &requests), ("limit", &mut own.limits, &limits)]
            {
                let missing: Vec<_> =
                    defaults.keys().filter(|name| !own.contains_key(*name)).map(String::as_str).collect();
                if !missing.is_empty() {
                    notes.push(format!("{} {noun} for {role} {}", missing.join(", "), container.name));
                }
                own.extend(missing.into_iter().map(|name| (name.to_owned(), defaults[name].clone())));
            }
        }
    }
    if !notes.is_empty() {
        let note = format!("LimitRanger plugin set: {}", notes.join("; "));
        pod.metadata.annotations.insert("kubernetes.io/limit-ranger".into(), note);
    }
    Ok(())
}

/// The bounds of one range that an object breaks.
#[derive(Default)]
struct Faults(Vec<String>);

impl Faults {
    fn check(&mut self, bounds: &LimitRangeItem, object: Option<&dyn Object>) {
        match (bounds.type_.as_str(), typed::<Pod>(object), typed::<PersistentVolumeClaim>(object)) {
            ("Container", Some(pod), _) => {
                for container in pod.spec.containers.iter().chain(&pod.spec.init_containers) {
                    if self.0.len() >= MAX_FAULTS {
                        break;
                    }
                    self.compute(bounds, &container.resources.requests, &container.resources.limits);
                }
            }
            ("Pod", Some(pod), _) => self.compute(bounds, &declared(pod, Side::Requests), &declared(pod, Side::Limits)),
            // The limits of a claim mean nothing.
            ("PersistentVolumeClaim", _, Some(claim)) => {
                let requests = [("request", &claim.spec.resources.requests)];
                self.bound("minimum", bounds, &bounds.min, &requests, Quantity::lt);
                self.bound("maximum", bounds, &bounds.max, &requests, Quantity::gt);
            }
            _ => {}
        }
    }

    fn compute(&mut self, bounds: &LimitRangeItem, requests: &ResourceList, limits: &ResourceList) {
        self.bound("minimum", bounds, &bounds.min, &[("request", requests), ("limit", limits)], Quantity::lt);
        self.bound("maximum", bounds, &bounds.max, &[("limit", limits), ("request", requests)], Quantity::gt);
        for (name, allowed) in &bounds.max_limit_request_ratio {
            let amount =
                |list: &ResourceList| list.get(name).filter(|amount| !amount.is_zero()).map(Quantity::milli_value);
            let found = match (amount(requests), amount(limits)) {
                (None, _) => "no request is specified or request is 0".into(),
                (_, None) => "no limit is specified or limit is 0".into(),
                (Some(request), Some(limit))
                    if i128::from(limit) * 1000 > i128::from(request) * i128::from(allowed.milli_value()) =>
                {
                    format!("provided ratio is {:.6}", limit as f64 / request as f64)
                }
                _ => continue,
            };
            self.0.push(format!("{name} max limit to request ratio per {} is {allowed}, but {found}", bounds.type_));
        }
    }

    /// The first of `lists` must name each bounded resource, and none may have an amount that `breaks` its bound.
    fn bound(
        &mut self,
        which: &str,
        item: &LimitRangeItem,
        bounds: &ResourceList,
        lists: &[(&str, &ResourceList)],
        breaks: fn(&Quantity, &Quantity) -> bool,
    ) {
        for (name, bound) in bounds {
            let found = lists.iter().enumerate().find_map(|(index, (noun, list))| match list.get(name) {
                None if index == 0 => Some(format!(".  No {noun} is specified")),
                Some(amount) if breaks(amount, bound) => Some(format!(", but {noun} is {amount}")),
                _ => None,
            });
            self.0.extend(found.map(|found| format!("{which} {name} usage per {} is {bound}{found}", item.type_)));
        }
    }
}

#[cfg(test)]
mod tests {
    use keelson_api::core::v1::Container;

    use super::*;

    fn pod_and_amounts(count: usize) -> (Pod, ResourceList) {
        let mut pod = Pod::default();
        pod.spec.containers = vec![Container::default(); count];
        (pod, (0..count).map(|number| (format!("example.com/r{number}"), 1.into())).collect())
    }

    #[test]
    fn the_defaults_of_many_containers_have_a_bound() {
        let limits_of_the_last = |count| {
            let ((mut pod, default), mut range) = (pod_and_amounts(count), LimitRange::default());
            range.spec.limits.push(LimitRangeItem { type_: "Container".into(), default, ..Default::default() });
            let mut room = MAX_DEFAULTED_AMOUNTS;
            fill_defaults(&mut pod, &range, &mut room).map(|()| pod.spec.containers[count - 1].resources.limits.len())
        };
        assert_eq!(limits_of_the_last(3), Ok(3));
        assert_eq!(
            limits_of_the_last(400).unwrap_err(),
            "the limit ranges would give it more than 100000 default amounts"
        );
    }

    #[test]
    fn the_faults_of_many_containers_have_a_bound() {
        let ((pod, max), mut faults) = (pod_and_amounts(400), Faults::default());
        faults.check(&LimitRangeItem { type_: "Container".into(), max, ..LimitRangeItem::default() }, Some(&pod));
        assert_eq!(faults.0.len(), MAX_FAULTS);
    }
}
