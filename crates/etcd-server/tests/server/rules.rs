//! What an API server relies on. Each rule gets a client of an empty store.

use etcd_client::{
    Client, Compare, CompareOp, DeleteOptions, Error, GetOptions, KeyValue, PutOptions, Txn, TxnOp, TxnOpResponse,
    WatchFilterType, WatchOptions, WatchStream,
};
use futures::future::join_all;

/// As `key=value created/modified/version`.
fn show(stored: &KeyValue) -> String {
    let (key, value) = (stored.key_str().unwrap(), stored.value_str().unwrap());
    format!("{key}={value} {}/{}/{}", stored.create_revision(), stored.mod_revision(), stored.version())
}

fn show_all(stored: &[KeyValue]) -> Vec<String> {
    stored.iter().map(show).collect()
}

pub(crate) fn message(error: Option<Error>) -> String {
    let Some(Error::GRpcStatus(status)) = error else { panic!("{error:?}") };
    status.message().to_owned()
}

async fn fill(client: &mut Client, pairs: &[(&str, &str)]) {
    for (key, value) in pairs {
        client.put(*key, *value, None).await.unwrap();
    }
}

/// The next events, each with what the key held before.
async fn events(stream: &mut WatchStream, count: usize) -> Vec<String> {
    let mut events = Vec::new();
    while events.len() < count {
        events.extend(stream.message().await.unwrap().unwrap().events().iter().map(|event| {
            let before = event.prev_kv().map(show).unwrap_or_default();
            format!("{:?} {} [{before}]", event.event_type(), show(event.kv().unwrap()))
        }));
    }
    events
}

pub(crate) async fn a_key_has_its_revisions_and_version(mut client: Client) {
    fill(&mut client, &[("/a", "1"), ("/ab", ""), ("/a", "2")]).await;
    let third = client.put("/a", "3", Some(PutOptions::new().with_prev_key())).await.unwrap();
    assert_eq!(third.prev_key().map(show).unwrap(), "/a=2 2/4/2");
    let gone = client.delete("/a", Some(DeleteOptions::new().with_prev_key())).await.unwrap();
    assert_eq!((gone.deleted(), show_all(gone.prev_kvs())), (1, vec!["/a=3 2/5/3".into()]));
    let again = client.delete("/a", None).await.unwrap();
    assert_eq!((again.deleted(), again.header().unwrap().revision()), (0, 6));
    assert_eq!(client.get("/a", None).await.unwrap().count(), 0);
    fill(&mut client, &[("/a", "4")]).await;
    assert_eq!(show_all(client.get("/a", None).await.unwrap().kvs()), ["/a=4 7/7/1"]);
    assert_eq!(client.delete("/", Some(DeleteOptions::new().with_prefix())).await.unwrap().deleted(), 2);
}

pub(crate) async fn a_range_is_counted_limited_and_read_in_the_past(mut client: Client) {
    fill(&mut client, &[("/a", ""), ("/a/1", "x"), ("/a/2", "y"), ("/a0", ""), ("/a/1", "z")]).await;
    let (one, two, prefix) = ("/a/1=z 3/6/2", "/a/2=y 4/4/1", || GetOptions::new().with_prefix());
    for (key, options, wanted, count, more) in [
        ("/a/", prefix(), &[one, two][..], 2, false),
        ("/a/", prefix().with_limit(1), &[one], 2, true),
        ("/a/", prefix().with_limit(2), &[one, two], 2, false),
        ("/a/", prefix().with_count_only(), &[], 2, false),
        ("/a/", prefix().with_keys_only(), &["/a/1= 3/6/2", "/a/2= 4/4/1"], 2, false),
        ("/a/", prefix().with_revision(3), &["/a/1=x 3/3/1"], 1, false),
        ("/a/1\0", GetOptions::new().with_range("/a0"), &[two], 1, false),
        ("/a/2", GetOptions::new().with_from_key(), &[two, "/a0= 5/5/1"], 2, false),
        ("/b", GetOptions::new().with_range("/a"), &[], 0, false),
    ] {
        let answer = client.get(key, Some(options.clone())).await.unwrap();
        assert_eq!(show_all(answer.kvs()), wanted, "{options:?}");
        assert_eq!(
            (answer.count(), answer.more(), answer.header().unwrap().revision()),
            (count, more, 6),
            "{options:?}"
        );
    }
}

pub(crate) async fn a_transaction_takes_one_branch(mut client: Client) {
    for (condition, succeeds, afterwards) in [
        (Compare::value("/a", CompareOp::NotEqual, "x"), false, None),
        (Compare::mod_revision("/a", CompareOp::Equal, 0), true, Some("/a=x 2/2/1")),
        (Compare::mod_revision("/a", CompareOp::Equal, 0), false, Some("/a=x 2/2/1")),
        (Compare::version("/a", CompareOp::Equal, 1), true, Some("/a=x 2/3/2")),
        (Compare::create_revision("/a", CompareOp::Greater, 2), false, Some("/a=x 2/3/2")),
        (Compare::value("/a", CompareOp::Less, "y"), true, Some("/a=x 2/4/3")),
    ] {
        let get = || TxnOp::get("/a", None);
        let transaction = Txn::new().when([condition.clone()]).and_then([TxnOp::put("/a", "x", None), get()]);
        let answer = client.txn(transaction.or_else([get()])).await.unwrap();
        let Some(TxnOpResponse::Get(read)) = answer.op_responses().pop() else { panic!("{answer:?}") };
        let seen = read.kvs().first().map(show);
        assert_eq!((answer.succeeded(), seen.as_deref()), (succeeds, afterwards), "{condition:?}");
    }
}

pub(crate) async fn racing_writes_are_all_applied_unless_they_have_a_condition(mut client: Client) {
    let race = |conditions: Vec<Compare>| {
        let transaction = Txn::new().when(conditions).and_then([TxnOp::put("/a", "", None)]);
        let racers = (0..200).map(|_| (client.clone(), transaction.clone()));
        join_all(racers.map(|(mut client, transaction)| async move { client.txn(transaction).await.unwrap() }))
    };
    let conditional = race(vec![Compare::mod_revision("/a", CompareOp::Equal, 0)]).await;
    assert_eq!(conditional.iter().filter(|answer| answer.succeeded()).count(), 1);
    race(Vec::new()).await;
    assert_eq!(show_all(client.get("/a", None).await.unwrap().kvs()), ["/a= 2/202/201"]);
}

pub(crate) async fn a_watch_replays_follows_and_reports_progress(mut client: Client) {
    fill(&mut client, &[("/a/1", "x")]).await;
    let from = |revision| WatchOptions::new().with_prefix().with_start_revision(revision);
    let mut all = client.watch("/a/", Some(from(1).with_prev_key())).await.unwrap();
    let mut future = client.watch("/a/", Some(from(5))).await.unwrap();
    let mut deletions = client.watch("/a/", Some(from(2).with_filters([WatchFilterType::NoPut]))).await.unwrap();
    fill(&mut client, &[("/a/1", "y"), ("/a0", "")]).await;
    client.delete("/a/1", None).await.unwrap();
    let wanted = ["Put /a/1=x 2/2/1 []", "Put /a/1=y 2/3/2 [/a/1=x 2/2/1]", "Delete /a/1= 0/5/0 [/a/1=y 2/3/2]"];
    assert_eq!(events(&mut all, 3).await, wanted);
    for stream in [&mut future, &mut deletions] {
        assert_eq!(events(stream, 1).await, ["Delete /a/1= 0/5/0 []"]);
    }

    fill(&mut client, &[("/b", "")]).await;
    all.request_progress().await.unwrap();
    let progress = all.message().await.unwrap().unwrap();
    assert_eq!((progress.events().len(), progress.header().unwrap().revision()), (0, 6));
    all.cancel(0).await.unwrap();
    assert!(all.message().await.unwrap().unwrap().canceled());
}

pub(crate) async fn a_watch_from_a_compacted_revision_is_canceled(mut client: Client) {
    fill(&mut client, &[("/a", "1"), ("/a", "2"), ("/a", "3")]).await;
    client.compact(3, None).await.unwrap();
    let from = |revision| Some(WatchOptions::new().with_start_revision(revision));
    let mut stream = client.watch("/a", from(2)).await.unwrap();
    assert!(stream.message().await.unwrap().unwrap().created());
    let end = stream.message().await.unwrap().unwrap();
    assert!(end.canceled());
    let mut resumed = client.watch("/a", from(end.compact_revision())).await.unwrap();
    while events(&mut resumed, 1).await.pop().unwrap() != "Put /a=3 2/4/3 []" {}
}

pub(crate) async fn a_key_ends_with_its_lease(mut client: Client) {
    let hour = client.lease_grant(3600, None).await.unwrap().id();
    assert!((3500..=3600).contains(&client.lease_time_to_live(hour, None).await.unwrap().ttl()));
    client.put("/lasting", "", Some(PutOptions::new().with_lease(hour))).await.unwrap();
    let brief = client.lease_grant(2, None).await.unwrap().id();
    client.put("/brief", "", Some(PutOptions::new().with_lease(brief))).await.unwrap();

    let mut stream = client.watch("/", Some(WatchOptions::new().with_prefix().with_start_revision(4))).await.unwrap();
    assert_eq!(events(&mut stream, 1).await, ["Delete /brief= 0/4/0 []"]);
    assert_eq!(client.lease_time_to_live(brief, None).await.unwrap().ttl(), -1);
    assert_eq!(client.get("/lasting", None).await.unwrap().kvs()[0].lease(), hour);
}

pub(crate) async fn refusals_have_the_text_that_clients_match(mut client: Client) {
    fill(&mut client, &[("/a", "1"), ("/a", "2")]).await;
    client.compact(3, None).await.unwrap();
    let at = |revision| Some(GetOptions::new().with_revision(revision));
    let many = Txn::new().and_then(vec![TxnOp::get("/a", None); 129]);
    for (error, wanted) in [
        (client.get("/a", at(2)).await.err(), "mvcc: required revision has been compacted"),
        (client.get("/a", at(4)).await.err(), "mvcc: required revision is a future revision"),
        (client.put("", "", None).await.err(), "key is not provided"),
        (client.put("/a", vec![0; 1_600_000], None).await.err(), "request is too large"),
        (client.put("/a", "", Some(PutOptions::new().with_lease(7))).await.err(), "requested lease not found"),
        (client.lease_grant(i64::MAX, None).await.err(), "too large lease TTL"),
        (client.txn(many).await.err(), "too many operations in txn request"),
    ] {
        assert_eq!(message(error), format!("etcdserver: {wanted}"));
    }
}
