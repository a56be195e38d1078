//! From a request's method and path to the code that answers it.

use http::{Method, Request, StatusCode, header};

use super::format::clip;
use super::link::Link;
use super::params::Params;
use super::reply::{self, Answer, Problem, Reply};
use super::{
    Dashboard, Visit, actions, assets, controls, cron_actions, group_controls, guard, monitoring,
    pages,
};
use crate::admin::Place;

const MAX_FORM_BYTES: usize = 64 << 10;

type Handler = Box<dyn Fn(&Visit<'_>) -> Answer>;

#[derive(Default)]
struct Route {
    get: Option<Handler>,
    post: Option<Handler>,
}

pub(super) fn answer(dashboard: &Dashboard, request: &Request<&[u8]>) -> Reply {
    let path = local_path(&dashboard.base, request.uri().path());
    if let Err(refusal) = admit(dashboard, request, path) {
        return refusal.into_text();
    }
    let is_post = request.method() == Method::POST;
    let form = if is_post { *request.body() } else { &[] };
    let query = request.uri().query().unwrap_or_default();
    let address = format!("/{}?{query}", path.trim_start_matches('/'));
    // The health check must not say where Redis is, so it deals with a failure itself.
    let needs_redis = assets::find(path).is_none() && path != "/healthz";
    let reachable = needs_redis.then(|| dashboard.admin.reachable()).transpose();
    let visit = Visit {
        admin: reachable.as_ref().ok().and_then(Option::as_ref).unwrap_or(&dashboard.admin),
        base: &dashboard.base,
        address: Link::new(&dashboard.base, address.trim_end_matches('?')),
        can_change: !dashboard.is_read_only,
        params: Params::parse(query, form),
    };
    let route = route(path);
    let handler = match *request.method() {
        Method::GET | Method::HEAD => route.get.as_ref(),
        Method::POST => route.post.as_ref(),
        _ => None,
    };
    let answer = match (handler, &route.get, &route.post) {
        (Some(handler), ..) => match &reachable {
            Ok(_) => handler(&visit),
            Err(error) => Err(error.clone().into()),
        },
        (None, None, None) => {
            Err(Problem::not_found(format!("There is no page at {}.", clip(path, 100))))
        }
        (None, Some(_), None) => Ok(wrong_method("GET, HEAD")),
        (None, None, Some(_)) => Ok(wrong_method("POST")),
        (None, Some(_), Some(_)) => Ok(wrong_method("GET, HEAD, POST")),
    };
    answer.unwrap_or_else(|problem| match path {
        "/healthz" | "/metrics" | "/live" => problem.into_text(),
        _ => pages::problem(&visit, &problem, !is_post),
    })
}

fn admit(dashboard: &Dashboard, request: &Request<&[u8]>, path: &str) -> Result<(), Problem> {
    // Probes bring no password and any host name, and learn one word.
    if path != "/healthz" {
        dashboard.guard.check_host(request)?;
        dashboard.guard.check_password(request)?;
    }
    if request.method() != Method::POST {
        return Ok(());
    }
    guard::check_same_origin(request)?;
    if dashboard.is_read_only {
        return Err(Problem::forbidden("The dashboard is read-only."));
    }
    if request.body().len() > MAX_FORM_BYTES {
        let detail = format!("The request's body is over {MAX_FORM_BYTES} bytes.");
        return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "Too large", detail));
    }
    Ok(())
}

/// The path below the mount point, without a slash at its end.
fn local_path<'a>(base: &str, path: &'a str) -> &'a str {
    let below = path.strip_prefix(base).filter(|rest| rest.is_empty() || rest.starts_with('/'));
    below.unwrap_or(path).trim_end_matches('/')
}

fn route(path: &str) -> Route {
    let get = |page: fn(&Visit<'_>) -> Answer| Route { get: Some(Box::new(page)), post: None };
    let post = |act: fn(&Visit<'_>) -> Answer| Route { get: None, post: Some(Box::new(act)) };
    let asking = |question, act| Route { post: post(act).post, ..get(question) };
    match path {
        "" => get(pages::overview),
        "/queues" => get(pages::queues),
        "/nodes" => get(pages::nodes),
        "/node" => get(pages::node),
        "/shards" => get(pages::shards),
        "/batches" => get(pages::batches),
        "/batch" => get(pages::batch),
        "/batch/cancel" => asking(pages::confirm_cancel_batch, pages::cancel_batch),
        "/batch/retry" => post(pages::retry_batch),
        "/workflow" => get(pages::workflow),
        "/classes" => get(pages::classes),
        "/class" => get(pages::class),
        "/cron" => get(pages::cron),
        "/cron/entry" => get(pages::cron_entry),
        "/cron/new" => get(pages::new_cron_entry),
        "/cron/put" => post(pages::put_cron_entry),
        "/cron/pause" => post(cron_actions::pause),
        "/cron/resume" => post(cron_actions::resume),
        "/cron/run" => post(cron_actions::run),
        "/cron/remove" => asking(pages::confirm_remove_cron_entry, cron_actions::remove),
        "/find" => get(pages::find),
        "/job" => get(pages::job_by_id),
        "/job/cancel" => asking(pages::confirm_cancel_job, pages::cancel_job),
        "/history" => get(pages::tagged),
        "/sequences" => get(pages::sequences),
        "/sequence" => get(pages::sequence),
        "/sequence/clear" => asking(pages::confirm_clear_sequence, pages::clear_sequence),
        "/counts" => get(pages::counts),
        "/live" => get(monitoring::live),
        "/metrics" => get(monitoring::metrics),
        "/healthz" => get(monitoring::health),
        "/queue/pause" => post(controls::pause),
        "/queue/resume" => post(controls::resume),
        "/queue/limit" => post(controls::set_limit),
        "/queue/rate" => post(controls::set_rate),
        "/queue/groups" => get(pages::groups),
        "/queue/group" => get(pages::group),
        "/queue/groups/limit" | "/queue/group/limit" => post(group_controls::set_limit),
        "/queue/groups/rate" | "/queue/group/rate" => post(group_controls::set_rate),
        "/queue/group/weight" => post(group_controls::set_weight),
        "/queue/group/pause" => post(group_controls::pause),
        "/queue/group/resume" => post(group_controls::resume),
        "/queue/group/lift" => post(group_controls::lift_hold),
        "/node/quiet" => post(controls::quiet),
        "/node/unquiet" => post(controls::unquiet),
        "/queue/head" => get(pages::queue_head),
        "/queue/remove" => asking(pages::confirm_remove_queue, controls::remove_queue),
        _ => match assets::find(path) {
            Some(asset) => Route { get: Some(Box::new(|_| Ok(asset.reply()))), post: None },
            None => place_route(path).unwrap_or_default(),
        },
    }
}

/// The routes that the places have alike.
fn place_route(path: &str) -> Option<Route> {
    let path = path.strip_prefix('/')?;
    let (first, rest) = path.split_once('/').unwrap_or((path, ""));
    let place: fn(&Visit<'_>) -> Result<Place, Problem> = match first {
        "queue" => |visit| visit.params.required("name").map(Place::queue),
        "blocked" => pages::blocked_place,
        "scheduled" => |_| Ok(Place::Scheduled),
        "retries" => |_| Ok(Place::Retry),
        "dead" => |_| Ok(Place::Dead),
        _ => return None,
    };
    let is_set = !matches!(first, "queue" | "blocked");
    let on_place = |handler: fn(&Visit<'_>, &Place) -> Answer| -> Option<Handler> {
        Some(Box::new(move |visit| handler(visit, &place(visit)?)))
    };
    let (get, post) = match rest {
        "" => (on_place(pages::jobs), None),
        "job" => (on_place(pages::listed_job), None),
        "summary" if matches!(first, "retries" | "dead") => (on_place(pages::summary), None),
        "raw" => (on_place(pages::raw_job), None),
        "delete" => (None, on_place(actions::delete)),
        "delete-all" => (on_place(pages::confirm_delete_all), on_place(actions::delete_all)),
        "repair" if is_set => (on_place(pages::repair_form), on_place(pages::repair_job)),
        "retry" if is_set => (None, on_place(actions::retry)),
        "retry-all" if is_set => (on_place(pages::confirm_retry_all), on_place(actions::retry_all)),
        _ => return None,
    };
    Some(Route { get, post })
}

fn wrong_method(allowed: &'static str) -> Reply {
    let mut reply =
        reply::text(StatusCode::METHOD_NOT_ALLOWED, format!("This path takes only {allowed}.\n"));
    reply::set(&mut reply, header::ALLOW, allowed);
    reply
}
